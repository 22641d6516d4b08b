"""Forecasts the next 24 hours' temperature at New York's three airports from the last 48, with a GRU."""

def _weather(**part):
    return TimeSeries(
        file_pattern = "data://nycflights13/weather.csv",
        time = "time_hour",
        series = "origin",
        label = "temp",
        features = ["dewp", "humid", "pressure", "wind_dir", "hour"],
        window = 48,
        horizon = 24,
        batch_size = 64,
        **part
    )

experiment = Regressor(
    name = "forecast",
    input = {
        "train": _weather(end = "2013-09-01"),
        "dev": _weather(start = "2013-09-01", end = "2013-11-01"),
        "test": _weather(start = "2013-11-01"),
    },
    layers = [GRU(units = 32), SequencePool(mode = "last")],
    train = Train(max_epochs = 5, learning_rate = 3e-3, lr_schedule = CosineSchedule()),
)
