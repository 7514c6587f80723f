"""Other layouts that recordings are read from and written to: EduGage and BIDS."""
