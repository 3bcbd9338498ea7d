"""What should I buy next?"""
