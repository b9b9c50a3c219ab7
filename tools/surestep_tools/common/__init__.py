"""What the tool sets share with each other and with surestep. It is not a tool set."""
