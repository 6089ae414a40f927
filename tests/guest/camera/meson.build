shared_module('quirks', 'quirks.c', dependencies: dependency('dl'))
