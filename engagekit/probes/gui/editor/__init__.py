"""The probe editor."""
