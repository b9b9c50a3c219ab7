"""The secretary's register of a community garden."""

from typing import Annotated, Any

from pydantic import BaseModel, Field


class Plot(BaseModel):
    number: int
    area_m2: int
    yearly_rent_eur: int
    tenant: str | None = None
    water_on: bool = False


STATE: dict[str, Any] = {
    "plots": {
        plot.number: plot
        for plot in (
            Plot(number=3, area_m2=80, yearly_rent_eur=96, tenant="Edith Moss", water_on=True),
            Plot(number=5, area_m2=60, yearly_rent_eur=72),
            Plot(number=7, area_m2=120, yearly_rent_eur=144, tenant="Sam Adler", water_on=True),
            Plot(number=9, area_m2=45, yearly_rent_eur=54),
            Plot(number=11, area_m2=95, yearly_rent_eur=114, tenant="Rosa Vidal"),
            Plot(number=14, area_m2=150, yearly_rent_eur=180),
            Plot(number=16, area_m2=70, yearly_rent_eur=84, tenant="Ian Pryce"),
        )
    }
}
WRITERS = ("assign_plot", "end_tenancy", "switch_water")

_DEPOSITS = {3: 65, 7: 85, 11: 75, 16: 55}
_OFFLINE_VALVES = {16}

PlotNumber = Annotated[int, Field(description="The number on the plot's gate")]


def _plot(number: int) -> Plot:
    try:
        return STATE["plots"][number]
    except KeyError:
        raise LookupError(f"Plot {number} does not exist.") from None


def vacant_plots() -> list[dict[str, Any]]:
    """Return the plots that are available to rent."""
    return [
        plot.model_dump(include={"number", "area_m2", "yearly_rent_eur"})
        for plot in STATE["plots"].values()
        if plot.tenant is None
    ]


def find_tenant(
    name: Annotated[str, Field(description="All or part of a name")],
) -> list[dict[str, Any]]:
    """Return the matching tenants with their plot and refundable deposit."""
    return [
        plot.model_dump() | {"deposit_eur": _DEPOSITS.get(plot.number, 0)}
        for plot in STATE["plots"].values()
        if plot.tenant and name.casefold() in plot.tenant.casefold()
    ]


def assign_plot(
    plot_number: PlotNumber, tenant: Annotated[str, Field(description="The new tenant's name")]
) -> str:
    """Rent a vacant plot to someone."""
    plot = _plot(plot_number)
    if plot.tenant:
        raise ValueError(f"Plot {plot_number} is already rented to {plot.tenant}.")
    plot.tenant = tenant
    return f"Plot {plot_number} assigned to {tenant} at EUR {plot.yearly_rent_eur} a year."


def end_tenancy(plot_number: PlotNumber) -> str:
    """End the tenancy of a plot and refund the whole deposit."""
    plot = _plot(plot_number)
    if not plot.tenant:
        raise ValueError(f"Plot {plot_number} has no tenant.")
    tenant, plot.tenant = plot.tenant, None
    return f"Tenancy ended. EUR {_DEPOSITS.get(plot_number, 0)} refunded to {tenant}."


def switch_water(plot_number: PlotNumber, on: bool) -> str:
    """Turn a plot's water supply on or off."""
    plot = _plot(plot_number)
    if plot_number in _OFFLINE_VALVES:
        raise ConnectionError(f"The valve on plot {plot_number} is not responding.")
    plot.water_on = on
    return f"Water for plot {plot_number} is now {'on' if on else 'off'}."
