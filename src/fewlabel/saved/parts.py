"""The objects that a model's file can hold. Loading makes no others, and calls none of their code.

This table is the file format. Changing what a listed attribute means takes a new `FORMAT`, and a way to read the old.
An attribute can be added without that if its class has a default for it, which older files then get.
"""

from dataclasses import dataclass

FORMAT = 1


@dataclass(frozen=True)
class Part:
    """A class, and what is stored of its objects: no more than they need for new rows."""

    path: str  #: The module within fewlabel, and the class.
    attributes: str  #: Separated by spaces.
    halved: str = ""  #: Those whose large matrices bear half precision.
    coarse: str = ""  #: Those whose large matrices bear 8 bits. Their rows are summed, so the errors cancel.
    holds: str = ""  #: What it gives away of the job's data.


_ANSWERED = "the features of answered rows, with their classes"

PARTS = {
    "model": Part(
        "saved.model.Contents", "predictor reading probes threshold certificate estimates stand_in_agreement"
    ),
    "reading": Part("saved.model.Reading", "label_column unlabeled declared columns options code_page"),
    "read options": Part(
        "files.options.ReadOptions", "delimiter sheet header_row decimal date_order json_key verbatim"
    ),
    "certificate": Part(
        "audit.certificate.Certificate",
        "n_rows max_error confidence_level n_audited n_errors goal n_labels classes find min_recall max_missed batches",
    ),
    "estimates": Part("audit.estimates.Estimates", "accuracy shares precision recall n_labels n_sampled"),
    "estimate": Part("audit.estimates.Estimate", "value low high"),
    "predictor": Part(
        "loop.predictor.Predictor",
        "encoder rule calibration names ceiling skips hidden",
        holds="the names of the classes and the columns, and statistics of the columns",
    ),
    "calibration": Part("planning.calibration.Calibration", "weights spread"),
    "skips": Part(
        "methods.skips.SkipPattern",
        "centers weights unit midpoint slope",
        holds="the features of some skipped and some answered rows",
    ),
    # From rows to features
    "encoder": Part("features.encoder.Encoder", "table_ ready_ no_features_ schema_ kinds_ columns_ has_text_"),
    "schema": Part("schema.schema.Schema", "kinds formats delimiter"),
    "format": Part("schema.formats.Format", "type decimal unit date_order date_format"),
    "ready features": Part("features.arrays.ReadyFeatures", "names sparse_ mean_ offset_ unit_"),
    "table features": Part("features.table.TableFeatures", "schema parts_ weights_"),
    "scaler": Part("features.columns.TailScaler", "median_ bulk_ spread_"),
    "number": Part("features.columns.NumberFeatures", "name scaler_ width_"),
    "date": Part("features.columns.DateFeatures", "name scaler_ periods_"),
    "same unit": Part("features.columns.SameUnitFeatures", "names constants ready_ width_"),
    "vector": Part("features.columns.VectorFeatures", "name ready_ width_"),
    "category": Part(
        "features.columns.CategoryFeatures",
        "name levels_ codes_",
        holds="every distinct value of the category columns, as readable text",
    ),
    "text": Part("features.text.TextFeatures", "name model_ wording_"),
    "sentence model": Part("features.sentences.SentenceModel", "name"),
    "tfidf": Part(
        "features.tfidf.TfidfProjection",
        "terms rarity directions",
        halved="directions",
        holds="the texts' most common sequences of up to five letters, as readable text",
    ),
    "picture": Part("features.images.ImageFeatures", "name model_ width_ _has_run"),
    "picture model": Part("features.pictures.PictureModel", "name"),
    "wording": Part("features.wording.Wording", "names vocabularies"),
    "vocabulary": Part(
        "features.wording.Vocabulary",
        "letters hashes rarity",
        holds="hashes of the words and letter sequences that several texts share",
    ),
    # The graph method
    "graph rule": Part(
        "methods.graph.rule.GraphRule",
        "wording placing regression gaussians opinions node_means node_votes weighing n_classes",
        halved="node_means node_votes",
        holds="coordinates of the rows, from which their features can be worked out, with their likely classes",
    ),
    "graph settings": Part(
        "methods.graph.settings.GraphSettings",
        "n_links max_exact_search cell_size cells_searched min_vote min_tree_vote logistic_prior_gain",
    ),
    "placing": Part("methods.graph.rule.Placing", "blend coordinates neighbors anchor_weights views"),
    "blend": Part("methods.graph.blend.Blend", "factors components", coarse="components"),
    "coordinates": Part(
        "methods.graph.coordinates.Coordinates", "columns origin basis knee shift scale", halved="basis"
    ),
    "neighbors": Part("methods.graph.neighbors.Neighbors", "points settings", halved="points"),
    "views": Part(
        "methods.graph.views.Views", "step_columns thresholds limits center scale initial_weights plain_columns"
    ),
    "regression": Part(
        "methods.graph.regression.Regression",
        "metrics plain_mix_ centers_ dual_ anchor_scores_ views slopes_",
        halved="centers_",
        coarse="slopes_",
    ),
    "gaussians": Part("methods.graph.gaussians.Gaussians", "slopes intercepts weight"),
    "opinions": Part(
        "methods.graph.opinions.Opinions",
        "views settings n_classes_ active_ slopes_ intercepts_ forest_",
        coarse="slopes_",
    ),
    "forest": Part("methods.graph.forest.Forest", "columns thresholds targets n_classes"),
    "weighing": Part(
        "methods.graph.vote.Weighing", "signal_weights surroundings surroundings_weight doubt", halved="surroundings"
    ),
    # The other methods
    "tcm rule": Part(
        "methods.tcm.probabilities.TCMRule", "rows codes lists metric n_classes sharpness", holds=_ANSWERED
    ),
    "classifier rule": Part(
        "methods.classifier_rule.ClassifierRule", "classifier answered_classes n_classes n_answers"
    ),
    "polynomials": Part("methods.bands.rule.MeanOfPolynomials", "view members sharpness"),
    "default view": Part("methods.bands.default_view.DefaultView", "components"),
    "components": Part("methods.bands.components.PrincipalComponents", "mean_ components_ n_features_in_"),
    "polynomial": Part("methods.bands.polynomial_terms.Polynomial", "basis coefficients intercept"),
    "polynomial kernel": Part("methods.bands.polynomial_terms.Kernel", "degree gamma"),
    "monomials": Part("methods.bands.polynomial_terms.Monomials", "kernel n_features"),
    "span": Part(
        "methods.bands.polynomial_terms.Span",
        "kernel rows whitening has_unseen_terms",
        holds="the principal components of some rows",
    ),
    "linear": Part("methods.plain_classifiers.Linear", "slopes intercepts"),
    "standardized": Part("methods.plain_classifiers.Standardized", "center spread classifier"),
    "trees": Part(
        "methods.plain_classifiers.Trees",
        "roots columns thresholds children leaves baseline",
        holds="thresholds that lie between the features of some rows",
    ),
    "support vectors": Part(
        "methods.plain_classifiers.SupportVectors",
        "rows gamma weights intercepts n_classes sharpness",
        holds="the features of the rows that are support vectors, with their classes",
    ),
    "nearest rows": Part(
        "methods.plain_classifiers.NearestRows", "rows codes n_neighbors by_distance", holds=_ANSWERED
    ),
}
