"""The data folder and its database: first use, upgrades, transfer, and starting at login."""
