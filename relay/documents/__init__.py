"""XML, CSV and iCalendar as JSON values."""
