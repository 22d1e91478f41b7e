"""What knows nothing of War: checks, files, resumable folders, memory and threads."""
