package main

// chapter3 lists the experiments of chapter 3 of the thesis.
var chapter3 = []experiment{}
