package sim

// A Drawer gives the appearance of a system in a state, back to front.
type Drawer interface {
	Draw(state []float64) []Shape
}

// A Point is a position in the plane of a drawing, in the system's own units.
// Y points up.
type Point struct{ X, Y float64 }

// Form says how a Shape's points are drawn.
type Form int

// The forms of a Shape.
const (
	Disc    Form = iota // a filled circle of Radius at each point
	Ring                // the outline of that circle
	Line                // a line through the points with round ends; Radius is half its width, or 0 for a thin one
	Polygon             // the filled polygon with those corners
)

// A Shape is one piece of a drawing.
type Shape struct {
	Form   Form
	Points []Point
	Radius float64
	// Colour is 0 for scenery. Positive numbers tell parts or agents apart.
	Colour int
	// Trail asks for the path of the first point to stay visible.
	Trail bool
}
