"""What the analyses last found, kept for the report and for exports."""
