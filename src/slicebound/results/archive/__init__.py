"""One zip file from which someone else redraws every figure."""
