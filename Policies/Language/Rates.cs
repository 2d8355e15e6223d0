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

/// <summary>An amount per second in each currency that a policy can name.</summary>
public readonly record struct Rates(double Iops, double BytesPerSecond)
{
    public static IReadOnlyList<Currency> Currencies { get; } = [Currency.NormalizedIos, Currency.Bytes];

    public bool IsZero => Iops == 0 && BytesPerSecond == 0;

    public double this[Currency currency] => currency == Currency.Bytes ? BytesPerSecond : Iops;

    public static Rates operator +(Rates a, Rates b) => new(a.Iops + b.Iops, a.BytesPerSecond + b.BytesPerSecond);

    public static Rates operator *(Rates a, double factor) => new(a.Iops * factor, a.BytesPerSecond * factor);

    public static Rates Of(Rate rate) => default(Rates).With(rate);

    public static Rates From(Func<Currency, double> each) => new(each(Currency.NormalizedIos), each(Currency.Bytes));

    public Rates With(Rate rate) =>
        rate.Currency == Currency.Bytes
            ? this with
            {
                BytesPerSecond = rate.PerSecond,
            }
            : this with
            {
                Iops = rate.PerSecond,
            };

    public IEnumerable<Rate> NonZero()
    {
        Rates self = this;
        return Currencies.Where(currency => self[currency] != 0).Select(currency => new Rate(currency, self[currency]));
    }

    public override string ToString() => string.Join(", ", NonZero());
}
