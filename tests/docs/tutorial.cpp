// The tutorial's whole program.

// sample: tutorial/a-first-program
