"""What a request cost, by the price list that genai-prices bundles."""

from empryo.agent.llm.messages import Usage
from empryo.agent.llm.providers import Choice


def price(choice: Choice, usage: Usage) -> float | None:
    """US dollars, or `None` if the price is unknown. The first call blocks to load the list."""
    if choice.provider.price_list is None:
        return None
    import genai_prices

    cached = usage.cache_read_tokens + usage.cache_write_tokens
    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens + cached,  # Its input count includes the cached tokens.
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    try:
        found = genai_prices.calc_price(counts, choice.name, provider_id=choice.provider.price_list)
    except LookupError:
        return None
    return float(found.total_price)
