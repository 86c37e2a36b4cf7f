"""An invented week, played through the real hooks and worker into a throwaway store."""
