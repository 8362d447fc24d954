#include "detect/onnx_model.h"

#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>

#include "base/text.h"

namespace malrefine::detect {
namespace {

constexpr std::int64_t max_fixed_ids = 1 << 24;
constexpr const char* wanted_input =
    "export it with one input of int64, int32, float or double, shaped [batch, length]";
constexpr const char* wanted_output =
    "export it with a float output shaped [batch], [batch, 1] or [batch, 2]; only a model of "
    "features may have more classes";
constexpr std::size_t max_onnx_classes = 4096;

// The runtime's messages quote names from the model.
std::string reason(const std::exception& error) {
  return printable(std::string_view(error.what()).substr(0, 400));
}

// A tensor that is stored elsewhere has an entry with the key "location", which the runtime would
// follow even for a model in memory. Wherever in the graph that string stands, its length comes
// right before it, and the last byte of that is 8, or 0 if the number is padded.
bool names_other_files(std::string_view bytes) {
  using namespace std::string_view_literals;
  return bytes.contains("\x08location"sv) || bytes.contains("\0location"sv);
}

Ort::Session open_session(Bytes bytes) {
  // Never destroyed, as the library's own statics may go first.
  static const auto* const environment = new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "malrefine");
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1).SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  options.AddConfigEntry("session.load_model_format", "ONNX");
  return {*environment, bytes.data(), bytes.size(), options};
}

ONNXTensorElementDataType element_of(const Ort::TypeInfo& type) {
  return type.GetONNXType() == ONNX_TYPE_TENSOR ? type.GetTensorTypeAndShapeInfo().GetElementType()
                                                : ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
}

// The last row is repeated to fill the batch.
template <class Number, class Rows>
Ort::Value filled(const Rows& rows, std::size_t count, std::size_t batch, std::size_t length) {
  const std::array shape{static_cast<std::int64_t>(batch), static_cast<std::int64_t>(length)};
  auto tensor = Ort::Value::CreateTensor<Number>(Ort::AllocatorWithDefaultOptions(), shape.data(),
                                                 shape.size());
  auto* next = tensor.template GetTensorMutableData<Number>();
  for (std::size_t i = 0; i < batch; ++i) {
    const auto& row = rows[std::min(i, count - 1)];
    next = std::fill_n(std::ranges::copy(row, next).out, length - row.size(), 0);
  }
  return tensor;
}

bool is_fraction(ONNXTensorElementDataType type) {
  return type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT ||
         type == ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE;
}

bool is_list_of_maps(const Ort::TypeInfo& type) {
  return type.GetONNXType() == ONNX_TYPE_SEQUENCE &&
         type.GetSequenceTypeInfo().GetSequenceElementType().GetONNXType() == ONNX_TYPE_MAP;
}

Result<OnnxModel::Outputs> rows_of(const Ort::Value& tensor, std::size_t batch,
                                   std::size_t most_each) {
  const auto type = tensor.GetTensorTypeAndShapeInfo();
  const std::size_t count = type.GetElementCount(), width = count / batch;
  if (count != width * batch || width == 0 || width > most_each ||
      !is_fraction(type.GetElementType()))
    return fail(std::format("the model's output has the shape {} for a batch of {}",
                            type.GetShape(), batch),
                wanted_output);
  OnnxModel::Outputs outputs(batch);
  const auto spread = [&](const auto* values) {
    for (std::size_t i = 0; i < batch; ++i, values += width)
      outputs[i].assign(values, values + width);
  };
  if (type.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT) {
    spread(tensor.GetTensorData<float>());
  } else {
    spread(tensor.GetTensorData<double>());
  }
  return outputs;
}

Ort::Value part_of(const Ort::Value& whole, std::size_t index) {
  return whole.GetValue(static_cast<int>(index), Ort::AllocatorWithDefaultOptions());
}

// The parts of a map are its keys, in order, and its values.
std::vector<std::string> keys_of(const Ort::Value& map) {
  const Ort::Value keys = part_of(map, 0);
  const auto type = keys.GetTensorTypeAndShapeInfo();
  std::vector<std::string> names(type.GetElementCount());
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = type.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING
                   ? keys.GetStringTensorElement(i)
                   : std::to_string(keys.GetTensorData<std::int64_t>()[i]);
  }
  return names;
}

Result<OnnxModel::Outputs> outputs_of(const Ort::Value& output, std::size_t batch,
                                      std::size_t most_each) {
  if (output.IsTensor()) return rows_of(output, batch, most_each);
  if (output.GetCount() != batch)
    return fail(std::format("the model gave {} maps for a batch of {}", output.GetCount(), batch),
                wanted_output);
  OnnxModel::Outputs outputs;
  for (std::size_t i = 0; i < batch; ++i) {
    auto row = rows_of(part_of(part_of(output, i), 1), 1, most_each);
    if (!row) return row;
    outputs.push_back(std::move(row->front()));
  }
  return outputs;
}

// The first `count` of them, which must be finite.
Result<OnnxModel::Outputs> scores_in(Result<OnnxModel::Outputs> outputs, std::size_t count,
                                     const char* remedy) {
  if (!outputs) return outputs;
  outputs->resize(count);
  for (const std::vector<double>& values : *outputs)
    for (const double value : values)
      if (!std::isfinite(value))
        return fail(std::format("the model gave {} in place of a score", value), remedy);
  return outputs;
}

}  // namespace

struct OnnxModel::State {
  Ort::Session session;
  std::string input, output;
  ONNXTensorElementDataType element{};
  std::size_t batch = 0, length = 0;

  Result<> find_input() {
    if (session.GetInputCount() != 1)
      return fail(std::format("the model has {} inputs", session.GetInputCount()), wanted_input);
    input = session.GetInputNames().front();
    const Ort::TypeInfo type = session.GetInputTypeInfo(0);
    element = element_of(type);
    if (!is_fraction(element) && element != ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 &&
        element != ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32)
      return fail("the model's input is of a type that cannot hold ids or features", wanted_input);
    const auto shape = type.GetTensorTypeAndShapeInfo().GetShape();
    if (shape.size() != 2 || std::ranges::contains(shape, 0))
      return fail(std::format("the model's input has the shape {}", shape), wanted_input);
    if (std::max<std::int64_t>(shape[0], 1) > max_fixed_ids / std::max<std::int64_t>(shape[1], 1))
      return fail(std::format("the model's input of the shape {} is over the limit of {} ids",
                              shape, max_fixed_ids),
                  "export it with a free or a smaller batch and length");
    batch = std::max<std::int64_t>(shape[0], 0);
    length = std::max<std::int64_t>(shape[1], 0);
    return {};
  }

  // Converters often put the predicted label before the scores.
  Result<> find_output() {
    for (std::size_t i = 0; i < session.GetOutputCount(); ++i) {
      const Ort::TypeInfo type = session.GetOutputTypeInfo(i);
      if (!is_fraction(element_of(type)) && !is_list_of_maps(type)) continue;
      output = session.GetOutputNames()[i];
      return {};
    }
    return fail("none of the model's outputs is a tensor of floats", wanted_output);
  }

  template <class Rows>
  Ort::Value input_of(const Rows& rows, std::size_t count, std::size_t size) const {
    const std::size_t all = std::max(batch, count);
    switch (element) {
      case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64:
        return filled<std::int64_t>(rows, count, all, size);
      case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32:
        return filled<std::int32_t>(rows, count, all, size);
      case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT:
        return filled<float>(rows, count, all, size);
      default:
        return filled<double>(rows, count, all, size);
    }
  }

  Ort::Value run(const Ort::Value& tensor) {
    const char *input_name = input.c_str(), *output_name = output.c_str();
    return std::move(session.Run({}, &input_name, &tensor, 1, &output_name, 1).front());
  }
};

Result<OnnxModel> OnnxModel::parse(Bytes bytes) try {
  if (names_other_files(as_text(bytes)))
    return fail("the model keeps weights in other files",
                "export it as one file, without external data");
  const auto state = std::make_shared<State>(open_session(bytes));
  return state->find_input().and_then([&] { return state->find_output(); }).transform([&] {
    return OnnxModel(state);
  });
} catch (const Ort::Exception& error) {
  return fail("cannot load it as an ONNX model: " + reason(error), "copy or export it again");
}

std::size_t OnnxModel::fixed_batch() const { return state_->batch; }
std::size_t OnnxModel::fixed_length() const { return state_->length; }
bool OnnxModel::takes_fractions() const { return is_fraction(state_->element); }
const std::string& OnnxModel::output_name() const { return state_->output; }

Result<OnnxModel::Outputs> OnnxModel::run(std::span<const Ids> rows, std::size_t length) const try {
  const Ort::Value output = state_->run(state_->input_of(rows, rows.size(), length));
  return scores_in(outputs_of(output, std::max(state_->batch, rows.size()), 2), rows.size(),
                   "check its weights, and that the vocabulary is the one it was trained with");
} catch (const Ort::Exception& error) {
  return fail(std::format("the model failed on {} ids: {}", length, reason(error)),
              "check that the vocabulary and --max-length are those it was trained with");
}

Result<OnnxModel::Outputs> OnnxModel::run(MatrixView rows, std::vector<std::string>* keys) const
    try {
  const Ort::Value output = state_->run(state_->input_of(rows, rows.rows, rows.width));
  auto outputs = outputs_of(output, std::max(state_->batch, rows.rows), max_onnx_classes);
  if (outputs && keys != nullptr && !output.IsTensor()) *keys = keys_of(part_of(output, 0));
  return scores_in(std::move(outputs), rows.rows,
                   "check its weights, and fill empty cells as they were filled in training");
} catch (const Ort::Exception& error) {
  return fail("the model failed on a row of features: " + reason(error),
              "if it takes the ids of mnemonics, pass --vocabulary FILE");
}

bool are_probabilities(const std::vector<double>& values) {
  constexpr double rounding = 1e-6, sum_rounding = 1e-3;
  const auto in_range = [](double value) { return value > -rounding && value < 1 + rounding; };
  return std::ranges::all_of(values, in_range) &&
         (values.size() == 1 ||
          std::abs(std::ranges::fold_left(values, -1.0, std::plus{})) < sum_rounding);
}

}  // namespace malrefine::detect
