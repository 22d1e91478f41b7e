"""What knows nothing of War: checks, files, memory, threads and pickles."""
