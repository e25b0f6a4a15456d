// The two halves of a training objective: how embeddings are read, and what that is compared with.
#pragma once

namespace hopvec {

/// Turns the embeddings u and v of a pair into a score s, and a logit for the logistic losses.
enum class Decoder {
  Dot,              ///< s = u . v; the logit is s.
  SquaredDistance,  ///< s = |u - v|^2; the logit is -s.
  Classifier,       ///< For labels, not pairs: the encoder's last layer gives a logit per class.
  Unary             ///< For rows, not pairs: two dense layers give s for each column from u alone.
};

/// Compares a decoded pair with its value t. Each sampled negative adds a term with t = 0.
enum class Loss {
  Squared,           ///< (s - t)^2. With Decoder::Classifier, s is its one logit and t a target.
  Logistic,          ///< Cross-entropy of sigmoid(logit) against t in [0, 1].
  NegativeSampling,  ///< t * (softplus(-logit) + the sum of softplus(logit) over its negatives).
  Softmax,           ///< For Decoder::Classifier: cross-entropy against one label a node.
  Spectral           ///< t * s, while the embedding's columns stay orthonormal. A solver finds it.
};

}  // namespace hopvec
