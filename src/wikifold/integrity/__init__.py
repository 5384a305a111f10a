"""What must hold of any wiki, whatever has been done to it: `wikifold check`."""
