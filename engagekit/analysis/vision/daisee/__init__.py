"""The method of "A General Model for Detecting Learner Engagement", on the DAiSEE dataset."""
