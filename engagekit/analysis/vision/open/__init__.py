"""The methods of the OPEN benchmark: engagement of older adults in virtual classes."""
