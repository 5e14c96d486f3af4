"""The device, the precision and the back end that a model runs on."""
