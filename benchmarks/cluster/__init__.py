"""A cluster of several hosts on one Linux machine, and the faults that an audit must outlast there."""
