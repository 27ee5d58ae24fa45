"""The process that redacts and files what an application hands over."""
