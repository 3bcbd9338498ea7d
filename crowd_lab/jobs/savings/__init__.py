"""Could I have paid less?"""
