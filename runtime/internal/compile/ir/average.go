package ir

// AveragePath returns the path of the moving average of the variable at path.
// It lies within that path, and so follows a layer that is renamed or shared.
func AveragePath(path string) string { return path + "/ema" }
