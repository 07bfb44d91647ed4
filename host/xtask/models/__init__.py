"""Makes the .tflite files that test the engine, and the default detector. See `__main__`."""
