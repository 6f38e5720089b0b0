"""Claims about frozen labels, their exact test, and the certificate."""
