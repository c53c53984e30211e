"""What benchctl shows and saves: terminal reports, progress and the HTML report."""
