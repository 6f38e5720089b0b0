"""The methods: each fits a model to the answers, and picks the next rows to ask about."""
