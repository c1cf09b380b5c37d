package main

func step(n, i int) int {
	return n*31 + i // in main.step
}

func churn(n int) int {
	for i := 0; i < 50000000; i++ {
		n = step(n, i) // in main.churn
	}
	return n
}

//go:noinline
func grind(n int) int {
	return churn(n) // in main.grind
}

func main() {
	println(grind(1) == 1)
}
