// dlib's kernel recursive least squares, predicting and then learning each row of five numbers on standard input.
// Usage: dlib_krls ATOMS. Prints microseconds per row, then the RMSE over the second half.
#include <dlib/svm.h>

#include <chrono>
#include <iostream>
#include <vector>

int main(int, char **argv) {
    using Input = dlib::matrix<double, 4, 1>;
    std::vector<std::pair<Input, double>> rows;
    Input x;
    for (double y; std::cin >> x(0) >> x(1) >> x(2) >> x(3) >> y;) rows.emplace_back(x, y);

    // dlib's kernel is exp(-gamma d²), so a bandwidth of 1 is a gamma of 0.5.
    dlib::krls<dlib::radial_basis_kernel<Input>> learner({0.5}, 0.001, std::stoi(argv[1]));
    dlib::running_stats<double> squares;
    const auto began = std::chrono::steady_clock::now();
    for (size_t index = 0; index < rows.size(); index++) {
        const auto &[input, label] = rows[index];
        const double miss = learner(input) - label;
        if (2 * index >= rows.size()) squares.add(miss * miss);
        learner.train(input, label);
    }
    const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - began;
    std::cout << took.count() / rows.size() << ' ' << std::sqrt(squares.mean()) << '\n';
}
