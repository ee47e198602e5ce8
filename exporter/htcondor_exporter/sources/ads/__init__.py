"""Asking daemons for ClassAds."""
