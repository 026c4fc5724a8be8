package main

// chapter5 lists the experiments of chapter 5 of the thesis.
var chapter5 = []experiment{}
