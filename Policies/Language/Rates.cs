namespace IOFlow.Policies.Language;

/// <summary>What a request is charged in. The values are the stage's.</summary>
public enum Currency
{
    NormalizedIos,
    Bytes,
    DeviceNanoseconds,
}

public readonly record struct Rate(Currency Currency, double PerSecond)
{
    public override string ToString() => Units.Format(this);
}

/// <summary>An amount per second in each currency.</summary>
public readonly record struct Rates(double Iops, double BytesPerSecond, double DeviceNanoseconds = 0)
{
    /// <summary>All of a device's time.</summary>
    public const double WholeDevice = 1e9;

    public static IReadOnlyList<Currency> Currencies { get; } =
    [Currency.NormalizedIos, Currency.Bytes, Currency.DeviceNanoseconds];

    public bool IsZero => Iops == 0 && BytesPerSecond == 0 && DeviceNanoseconds == 0;

    /// <summary>Device time is a budget for each device, and the others are one for all.</summary>
    public Rates WithoutTime => this with { DeviceNanoseconds = 0 };

    public double this[Currency currency] =>
        currency switch
        {
            Currency.NormalizedIos => Iops,
            Currency.Bytes => BytesPerSecond,
            _ => DeviceNanoseconds,
        };

    public static Rates operator +(Rates a, Rates b) =>
        new(a.Iops + b.Iops, a.BytesPerSecond + b.BytesPerSecond, a.DeviceNanoseconds + b.DeviceNanoseconds);

    public static Rates operator *(Rates a, double factor) =>
        new(a.Iops * factor, a.BytesPerSecond * factor, a.DeviceNanoseconds * factor);

    public static Rates Of(Rate rate) => default(Rates).With(rate);

    public static Rates From(Func<Currency, double> each) =>
        new(each(Currency.NormalizedIos), each(Currency.Bytes), each(Currency.DeviceNanoseconds));

    public Rates With(Rate rate) =>
        rate.Currency switch
        {
            Currency.NormalizedIos => this with { Iops = rate.PerSecond },
            Currency.Bytes => this with { BytesPerSecond = rate.PerSecond },
            _ => this with { DeviceNanoseconds = rate.PerSecond },
        };

    public IEnumerable<Rate> NonZero()
    {
        for (Currency currency = 0; currency <= Currency.DeviceNanoseconds; currency++)
        {
            if (this[currency] != 0)
            {
                yield return new Rate(currency, this[currency]);
            }
        }
    }

    public override string ToString() => string.Join(", ", NonZero());
}
