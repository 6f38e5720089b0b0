"""The graph method's tuned constants."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GraphSettings:
    """One set of values serves all data. `benchmarks.ablation` switches the parts off one at a time."""

    # Views

    #: Give each column a kernel of its own. It helps where few columns or words matter, and costs little elsewhere.
    use_views: bool = True
    #: The views' share of the mix before the answers tell. Higher helps noisy tables, and hurts clustered ones.
    initial_view_share: float = 0.05
    #: Unlike the graph, views and second opinions learn from answers alone. Without text, they wait for so many ...
    answers_before_views: int = 40
    #: ... and count half after so many more. Lower heeds them while they know too little.
    answers_to_heed: float = 80
    #: They do not wait in a table with categories, or of up to so many unlike numbers. Among more, some fit by chance.
    few_columns: int = 12
    #: The first weights of a text's words and letter sequences, beside 1 for its meaning. Higher suits style.
    initial_wording_weights: tuple[float, float] = (0.7, 0.4)
    #: The quantiles at which a number's effect may step. More follow it more closely, and slow every step.
    n_steps: int = 5
    #: The share of a number's values that is clipped at each end. Lower lets a few large cells decide its slope.
    clipped_share: float = 0.02
    #: After so many answers, the graph is built again with the views' weights. Each time costs as much as the first.
    rebuild_at: tuple[int, ...] = (40, 160)
    #: With fewer answers for each class, wording stays out of it. Lower lets words that match by chance join rows.
    wording_answers_per_class: float = 5
    #: The components of wording in such a graph. More keep rarer words, and slow the neighbor search.
    n_wording_components: int = 100
    #: The share of wording's weight that they get. Higher joins rows by their words rather than their meaning.
    wording_in_graph: float = 0.5

    # Coordinates

    #: Compress the long tails of skewed columns. Without it, a few large cells decide all distances.
    compress_tails: bool = True
    #: The kurtosis from which a tail counts as long; a normal column has 3. Lower also distorts harmless columns.
    long_tail_kurtosis: float = 10
    #: Beyond this many columns, principal components stand in. Higher keeps more detail, and slows every step.
    max_columns: int = 400
    #: How many components. The same trade.
    n_components: int = 256

    # The graph

    #: The nodes that each node is joined to. More connect thin clusters, and also bridge the gaps between classes.
    n_neighbors: int = 12
    #: An edge weighs exp(−edge_decay d²/d²ₖ). Higher trusts only the very nearest nodes.
    edge_decay: float = 4
    #: The nodes among which any other row is placed. More smooth its scores, and blur boundaries.
    n_links: int = 6
    #: More nodes follow a large pool more closely, and take longer to search and to score.
    max_nodes: int = 100_000
    #: More anchors give finer kernels, in cubic time and quadratic memory.
    max_anchors: int = 3000
    #: ε of each graph kernel ((1 + ε)I − S)⁻². The smaller, the farther an answer reaches, into other classes too.
    kernel_shifts: tuple[float, ...] = (0.004, 0.08)

    # The neighbor search

    #: The most nodes that are searched exhaustively, in quadratic time.
    max_exact_search: int = 8000
    #: Nodes in a k-means cell. Larger cells miss fewer neighbors, and take longer to search.
    cell_size: int = 128
    #: The cells searched for each row. The same trade.
    cells_searched: int = 10

    # The regression

    #: The floor under the fitted noise. Lower follows the answers more closely, wrong ones too.
    min_noise: float = 0.03
    #: The noise assumed before the answers tell. The same trade.
    initial_noise: float = 0.2
    #: The graph kernels' share of the mix before the answers tell. Higher helps where classes are clusters, only.
    initial_graph_share: float = 0.65
    #: How many answers those two assumptions are worth. Higher is steadier, and slower to leave a misleading graph.
    initial_mix_answers: float = 3.0
    #: Steps toward the likeliest mix. More single out the few views that matter, and those that seem to by chance.
    mix_steps: int = 5
    #: The most answers that decide the mix, in cubic time.
    max_mix_answers: int = 300
    #: The most answers in the regression, in cubic time. The others only vote.
    max_answers: int = 3000
    #: The log likelihood that slips must gain before any answer is discounted. Lower also discounts right answers.
    slip_evidence: float = 3.0
    #: In a class with fewer answers, a surprising one counts as a new part of the class. Higher lets more slips in.
    slip_min_class_size: int = 6

    # A user's prior

    #: How many answers the first trust in it is worth. Higher is slower to leave a misleading prior.
    prior_answers: float = 3.0
    #: Log odds for each standard deviation of its scores. Higher takes its best class for certain.
    prior_sharpness: float = 3.0
    #: Steps over which it is smoothed along the graph. More remove its noise, and its detail.
    prior_smoothing_steps: int = 6

    # Learning from pseudo-labels, which are the model's own guesses

    #: Turns scores into pseudo-labels. Higher makes them harder, the wrong ones too.
    pseudo_label_sharpness: float = 12
    #: Learn a metric for a second plain kernel. It helps where few columns matter, and costs a second regression.
    learn_metric: bool = True
    #: The nodes that teach the metric, in cubic time.
    metric_nodes: int = 1000
    #: The most answers behind their pseudo-labels, in cubic time.
    metric_answers: int = 600
    #: The share of the old metric that each step keeps. Lower adapts more, to wrong pseudo-labels too.
    metric_shrinkage: float = 0.35
    #: The plain kernel falls to a half at this share of the median squared distance. Wider is smoother.
    kernel_width: float = 0.5
    #: Add a Gaussian model's probabilities to the scores. It helps where classes are blobs that overlap.
    use_gaussians: bool = True
    #: Their weight, times the plain kernels' share of the mix. Higher straightens the boundaries.
    gaussian_weight: float = 0.24
    #: The nodes that it is trained on, in linear time.
    gaussian_nodes: int = 4000
    #: How far its covariance is shrunk toward a sphere. Lower needs more nodes for each column.
    gaussian_shrinkage: float = 0.3
    #: Its steps of expectation-maximization. More drift farther from the answers.
    gaussian_steps: int = 4

    # The vote among neighbors

    #: Let a row's neighbors vote. It sharpens boundaries and ranks safe rows better, at a pass over all nodes a round.
    use_vote: bool = True
    #: Turns a node's scores into its ballot. Higher lets a slight lead cast a whole vote.
    ballot_sharpness: float = 8
    #: Where the graph has full trust, a ballot loses this much of that sharpness ...
    sway_loss: float = 5
    #: ... and heeds the neighbors' votes with this weight. Higher moves boundaries to the graph's narrow places.
    sway_gain: float = 6
    #: Rounds in which neighbors sway each other. More move a boundary farther.
    vote_rounds: int = 8
    #: Added to a vote before its logarithm. Lower lets the neighbors veto a class.
    min_vote: float = 0.003
    #: The weights of (scores, log votes) before the answers tell. Higher is more confident.
    initial_signal_weights: tuple[float, float] = (1.5, 0.4)
    #: The scores' weight where there is no vote. The same trade.
    initial_lone_score_weight: float = 4
    #: How far the answers may move those weights, as standard deviations. Wider adapts sooner, and to noise.
    signal_weight_spread: tuple[float, float] = (1.0, 0.2)
    #: The most answers that fit those weights. More are steadier, and slower.
    max_vote_answers: int = 200
    #: A row is safe only if no other class lies within so many steps. More rate fewer rows safe.
    surroundings_steps: int = 5
    #: The surroundings' weight, times the graph kernels' share of the mix. The same trade.
    surroundings_weight: float = 0.1

    # Second opinions

    #: The prior variance of the logistic regression's log odds, for two classes. Higher follows the answers closely.
    logistic_variance: float = 6
    #: Its log odds for each unit of a user's prior. Higher leans on the prior more than the regression does.
    logistic_prior_gain: float = 3
    #: More trees are steadier, and slower.
    n_trees: int = 64
    #: Spread over the classes' votes before their logarithm. Lower lets the trees veto a class.
    min_tree_vote: float = 0.03
    #: The weights of (logistic regression, forest) before the answers tell. Higher takes more from the other signals.
    initial_opinion_weights: tuple[float, float] = (0.5, 0.4)
    #: The share of its weight that an opinion takes from those signals. Lower is more confident.
    opinion_cost: float = 0.5
    #: How far the answers may move them, as a standard deviation. Wider adapts sooner, and to noise.
    opinion_weight_spread: float = 0.12
    #: The most answers that they learn from, in cubic time.
    max_opinion_answers: int = 1500

    # Picking

    #: Ask what most reduces the variance, so that a batch is varied. Otherwise, ask by the margin alone.
    reduce_variance: bool = True
    #: Answers for each class over which picking turns from exploring to the boundaries. Lower misses clusters.
    exploring_answers: float = 3.0
    #: The margin over which a row's urgency falls by a factor of e. Smaller asks only at the boundaries.
    margin_scale: float = 0.15
    #: The same where an audit will follow. It is wider, since mistakes far from any boundary are what fail an audit.
    margin_scale_for_audit: float = 0.35
    #: It widens to that over so many answers for each class. Lower leaves the boundaries before they are learned.
    widening_answers: float = 60
    #: The noise assumed of a coming answer. With more, a batch bunches up.
    picking_noise: float = 0.08
    #: The sample of nodes whose urgency is worked out. More find rarer spots, in linear time.
    max_scored: int = 10_000
    #: The sample of urgent nodes over which variance is measured, in quadratic time. A third may be asked about.
    max_targets: int = 3000
    #: Multiplications for the targets' covariances. With many answers this allows fewer targets, to keep a round quick.
    picking_work: float = 3e9
    #: The most picks of a batch that take each other into account. Beyond that, the sample itself is varied enough.
    max_greedy_picks: int = 300
