"""What every other part uses: errors, notes, checks, random draws, memory and files."""
