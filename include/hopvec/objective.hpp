// The two halves of a training objective: how embeddings are read, and what that is compared with.
#pragma once

namespace hopvec {

/// Turns the embeddings u and v of a pair into a score s, and a logit for the logistic losses.
enum class Decoder {
  Dot,              ///< s = u . v; the logit is s.
  SquaredDistance,  ///< s = |u - v|^2; the logit is -s.
  Classifier,       ///< For labels, not pairs: the encoder's last layer gives a logit per class.
  Unary,            ///< For rows, not pairs: two dense layers give s for each column from u alone.
  // The rest rank edges, with Loss::Softmax. The last three own a vector r for each relation.
  Cosine,    ///< s = u . v, at unit length.
  DistMult,  ///< s = the sum of u * r * v.
  ComplEx,   ///< s = the real part of the sum of u * r * conj(v). Real parts fill a row's first
             ///< half.
  TransE     ///< s = -|u + r - v|^2, with u and v at unit length.
};

/// Compares a decoded pair with its value t. Each sampled negative adds a term with t = 0.
enum class Loss {
  Squared,           ///< (s - t)^2. With Decoder::Classifier, s is its one logit and t a target.
  Logistic,          ///< Cross-entropy of sigmoid(logit) against t in [0, 1].
  NegativeSampling,  ///< t * (softplus(-logit) + the sum of softplus(logit) over its negatives).
  Softmax,           ///< Cross-entropy against one label a node, or an edge's end among candidates.
  Spectral           ///< t * s, while the embedding's columns stay orthonormal. A solver finds it.
};

}  // namespace hopvec
