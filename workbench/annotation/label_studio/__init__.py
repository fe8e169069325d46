"""The round trip between the study and a Label Studio server."""
