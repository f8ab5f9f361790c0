"""What `import ramanlive` offers to scripts and notebooks."""
