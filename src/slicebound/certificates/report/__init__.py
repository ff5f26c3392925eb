"""report.html, the page that shows a certificate to a reviewer."""
