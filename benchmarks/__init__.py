"""Speed, memory and accuracy, as measured for docs/performance.md and docs/accuracy.md."""
