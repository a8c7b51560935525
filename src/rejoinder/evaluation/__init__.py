"""Measurements and reports. This package is handed models and never trains one."""
