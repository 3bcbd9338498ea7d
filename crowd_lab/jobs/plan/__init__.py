"""What will the whole job cost?"""
