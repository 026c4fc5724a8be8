package main

// chapter2 lists the experiments of chapter 2 of the thesis.
var chapter2 = []experiment{}
