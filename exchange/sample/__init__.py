"""The sample study behind `evenhand demo`."""
