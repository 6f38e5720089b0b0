"""The tuned constants of self-training within confidence bands."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BandsSettings:
    """What is not a parameter of the estimators: their inner choices, and the values that a job gives them."""

    # The default view of the features

    #: 30 components make 496 terms. More gain little from a few labels, and the cost grows with their fourth power.
    n_components: int = 30
    #: The rows that the components are measured on, in linear time.
    view_rows: int = 5000
    #: Columns whose spreads differ by less than this factor count as sharing a unit. Lower tries standardizing more.
    max_spread_ratio: float = 10
    #: The labels that decide between the plain view and the standardized one. More are steadier, and slower.
    view_labels: int = 500

    # The default members

    #: Their ridge. Added rows weigh little, so it is lower than on their own. Lower still overfits the first labels.
    member_ridge: float = 0.03
    #: The SVR's C. Higher follows the added rows more closely, the wrong ones too.
    svr_cost: float = 4
    #: The SVR's tolerance. Errors below its ε are not worth solving; looser is quicker.
    svr_tolerance: float = 0.1

    # The quota

    #: The rows on which the classes' sizes are estimated, in linear time.
    quota_rows: int = 4000
    #: The largest share of eligible rows passed over for clearer ones. Higher adds cleaner labels that teach less.
    max_passed_over: float = 0.6

    # In a job, where a fit comes between two questions

    #: The unanswered rows that it self-trains on. More help a little, and make the person wait.
    job_rows: int = 4000
    #: The share of them that may be added. More also brings in the doubtful ones.
    job_max_share: float = 0.5
    #: The weight of an added row. Higher lets them outvote the answers.
    job_added_weight: float = 0.1
    #: The cycles in which they are added. More drift less, and each is a training.
    job_cycles: int = 5
    #: The fewest rows of a cycle. Fewer spend trainings on little change.
    job_min_batch: int = 20
    #: The SVR's tolerance there. The same trade as above.
    job_svr_tolerance: float = 0.15
    #: The ridge of the plain polynomial that stands in for held-out predictions. Lower overfits few answers.
    held_out_ridge: float = 0.5
    #: Log odds for each unit of score, while answers are few. Higher is more confident.
    initial_sharpness: float = 3.0
    #: How firmly the sharpness is held there. Lower adapts sooner, and to noise.
    sharpness_firmness: float = 8

    # Picking

    #: The rows of least margin, and as many random ones, that picks come from. More are more varied, and slower.
    shortlist: int = 1000
    #: One question in so many goes to a far row: members can be sure of a cluster that nobody has seen.
    explore_every: int = 5
    #: The ridge of the band that guides picks. Higher takes more answers to narrow the band.
    picking_ridge: float = 0.1
    #: The urgency of a row that the members are sure of, against 1 for a tie. Higher asks more by the band alone.
    min_urgency: float = 0.1
    #: The urgency added where they disagree. Higher asks more where one of them is merely rough.
    disagreement_urgency: float = 0.25


SETTINGS = BandsSettings()
