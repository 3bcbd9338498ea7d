"""What are the answers, and who gave good ones?"""
