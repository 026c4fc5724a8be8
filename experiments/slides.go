package main

// slides lists the experiments of Kappen's slides.
var slides = []experiment{}
