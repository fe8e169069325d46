"""From users' rows and other tools' logs to items and chains."""
