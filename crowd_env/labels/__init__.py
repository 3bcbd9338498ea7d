"""The label table, its readers and the public data sets."""
